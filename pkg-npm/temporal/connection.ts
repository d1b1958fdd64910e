// Connecting to Temporal. Its packages are optional peer dependencies, so they are loaded on first use.

import { loadPeer } from '../../js-shims/fs/peers.js'
import { errorMessage } from '../../js-shims/util/values.js'
import { PayloadStore } from './payload-store.js'

const PACKAGES = '@temporalio/client @temporalio/worker @temporalio/envconfig'

export interface ConnectOptions {
  /** `host:port`. This, TLS and the API key default to Temporal's own `TEMPORAL_*` variables and config file. */
  address?: string
  namespace?: string
  /** The folder of large values. Default: `LOOP_SDK_STORE`, or `~/.loopdeloop/store`. */
  store?: string
}

export function loadTemporal<T>(name: string): Promise<T> {
  return loadPeer<{ default: T }>(`@temporalio/${name}`, [1], process.cwd(), 'Temporal', PACKAGES).then(
    (it) => it.default,
  )
}

/** Opens a connection, and gives the options that Temporal's client and its worker have in common. */
export async function connectWith<Connection>(
  open: (options: object) => Promise<Connection>,
  options: ConnectOptions,
): Promise<{ connection: Connection; namespace: string; dataConverter: { payloadCodecs: PayloadStore[] } }> {
  const { loadClientConnectConfig } = await loadTemporal<typeof import('@temporalio/envconfig')>('envconfig')
  const { connectionOptions, namespace } = loadClientConnectConfig()
  const address = options.address || connectionOptions.address || 'localhost:7233'
  const connection = await open({ ...connectionOptions, address }).catch((cause: unknown) => {
    throw new Error(`cannot reach Temporal at ${address}: ${errorMessage(cause)}`, { cause })
  })
  const dataConverter = { payloadCodecs: [new PayloadStore(options.store)] }
  return { connection, namespace: options.namespace ?? namespace ?? 'default', dataConverter }
}

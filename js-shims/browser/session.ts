export interface ClickOptions {
  selector?: string
  text?: string
  x?: number
  y?: number
  button?: 'left' | 'right' | 'middle'
}

export interface ScrollOptions {
  x?: number
  y?: number
  deltaX?: number
  deltaY?: number
}

/** A browser, or anything that can act like one. Subclass it, and override what it can do. */
export class Session {
  readonly id: string

  constructor(id: string) {
    this.id = id
  }

  async navigate(_url: string): Promise<void> {
    throw this.#missing('navigate')
  }

  async click(_options: ClickOptions): Promise<void> {
    throw this.#missing('click')
  }

  async type(_text: string): Promise<void> {
    throw this.#missing('type')
  }

  async key(_key: string): Promise<void> {
    throw this.#missing('key')
  }

  async scroll(_options: ScrollOptions): Promise<void> {
    throw this.#missing('scroll')
  }

  /** A JPEG of the page. */
  async screenshot(): Promise<Buffer> {
    throw this.#missing('screenshot')
  }

  async destroy(): Promise<void> {}

  /** An MCP endpoint that drives this session. Workers get it as the server `browser`. */
  get mcpUrl(): string | null {
    return null
  }

  /** Gives a concurrent item a session of its own, which is destroyed after the item. */
  clone?(laneId: string): Session | Promise<Session>

  /** Awaited before a worker reads `mcpUrl`, for a session that serves it only on demand. */
  prepareMcp?(): Promise<void>

  /** Where the page is. With it, a resume takes a new browser back there. */
  currentUrl?(): Promise<string>

  #missing(method: string): Error {
    return new Error(`${this.constructor.name}.${method}() is not implemented`)
  }
}

/** A session that does nothing, for loops with no browser. */
export class NullSession extends Session {
  constructor(id = 'none') {
    super(id)
  }

  override async navigate(_url?: string): Promise<void> {}
  override async click(_options?: ClickOptions): Promise<void> {}
  override async type(_text?: string): Promise<void> {}
  override async key(_key?: string): Promise<void> {}
  override async scroll(_options?: ScrollOptions): Promise<void> {}

  override async screenshot(): Promise<Buffer> {
    return Buffer.alloc(0)
  }
}

/** @internal */
export function browserOf({ session }: { session: Session | null }): Session {
  if (!session) throw new Error('this step needs a browser, but the run was given no session')
  return session
}

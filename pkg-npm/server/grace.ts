/** How long a cancelled run may take to stop, as when a custom action ignores its signal. */
export const STOP_GRACE_MS = 15_000

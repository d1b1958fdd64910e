/** A page has no environment and no files. */
export function defaultToken(): undefined {}

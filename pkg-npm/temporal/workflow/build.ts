declare const BUILD: string

/** A hash of a segment's code and the engine, which `xtask/workflows.mjs` fills in. */
export const build: string = BUILD

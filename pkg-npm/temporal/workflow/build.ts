declare const BUILD: string

/** A hash of the workflow code and the engine, which `xtask/workflows.mjs` fills in. */
export const build: string = BUILD

/** Gives `below(n)`, which draws from 0 to n - 1. The same state always gives the same draws. */
export function draws(state) {
  return (n) => {
    state = (state * 48271) % 2147483647
    return state % n
  }
}

/** The same, from seeds that are small and next to each other. */
export const seeded = (seed) => draws(seed * 7919 + 1)

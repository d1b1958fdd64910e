const [NO_WRAP, WRAP, ERASE_BELOW] = ['\x1b[?7l', '\x1b[?7h', '\x1b[J']

/** The last rows of a terminal, redrawn in place. Anything else that is printed clears them first. */
export class Region {
  readonly #terminal: NodeJS.WriteStream
  readonly #write: (text: string) => void
  readonly #restore: (() => void)[]
  #rows = 0
  /** Something was printed with no newline after it, a question perhaps, and must not be drawn over. */
  #midLine = false

  constructor(terminal: NodeJS.WriteStream, others: NodeJS.WriteStream[]) {
    this.#terminal = terminal
    this.#write = terminal.write.bind(terminal)
    this.#restore = others
      .filter((stream) => stream.isTTY)
      .map((stream) => {
        const { write } = stream
        stream.write = (...args: unknown[]): boolean => {
          this.#replace('', 0)
          this.#midLine = !String(args[0]).endsWith('\n')
          return Reflect.apply(write, stream, args)
        }
        return () => {
          stream.write = write
        }
      })
  }

  /** The terminal cuts long lines itself, so each takes one row however wide its characters are. */
  draw(lines: string[], footer: string): void {
    if (this.#midLine) return
    const room = Math.max(1, (this.#terminal.rows || 24) - 3)
    const shown = [...lines.slice(0, room), ...(lines.length > room ? [`… ${lines.length - room} more`] : []), footer]
    this.#replace(`${NO_WRAP}${shown.join('\n')}${WRAP}\n`, shown.length)
  }

  close(): void {
    this.#replace('', 0)
    for (const restore of this.#restore) restore()
  }

  #replace(text: string, rows: number): void {
    if (this.#rows > 0 || text) this.#write(`${this.#rows > 0 ? `\x1b[${this.#rows}F${ERASE_BELOW}` : ''}${text}`)
    this.#rows = rows
  }
}

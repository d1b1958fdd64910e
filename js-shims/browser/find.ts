import { accessSync, constants, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, join, resolve } from 'node:path'

const NAMES = ['google-chrome', 'google-chrome-stable', 'chromium', 'chromium-browser', 'chrome']

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}

function onPath(name: string): string[] {
  const file = process.platform === 'win32' ? `${name}.exe` : name
  return (process.env.PATH ?? '').split(delimiter).flatMap((directory) => (directory ? resolve(directory, file) : []))
}

function usualPlaces(): string[] {
  if (process.platform === 'darwin') {
    return ['Google Chrome', 'Chromium'].flatMap((app) =>
      ['/', homedir()].map((root) => join(root, `Applications/${app}.app/Contents/MacOS/${app}`)),
    )
  }
  if (process.platform === 'win32') {
    const roots = ['LOCALAPPDATA', 'PROGRAMFILES', 'PROGRAMFILES(X86)'].flatMap((name) => process.env[name] ?? [])
    return ['Google/Chrome', 'Chromium'].flatMap((app) =>
      roots.map((root) => join(root, app, 'Application/chrome.exe')),
    )
  }
  return ['/opt/google/chrome/chrome', '/usr/bin/chromium', '/usr/bin/chromium-browser', '/snap/bin/chromium']
}

/** The browser that the user named, by path or by its name on PATH, or else the Chrome or Chromium that is installed. */
export function findBrowser(named = process.env.LOOP_SDK_BROWSER): string | undefined {
  if (named) return (/[\\/]/.test(named) ? [resolve(named)] : onPath(named)).find(isProgram)
  return [...NAMES.flatMap(onPath), ...usualPlaces()].find(isProgram)
}

export function requireBrowser(executablePath: string | undefined): string {
  const named = executablePath || process.env.LOOP_SDK_BROWSER
  const found = findBrowser(named)
  if (found) return found
  if (named) throw new Error(`${executablePath ? 'executablePath' : 'LOOP_SDK_BROWSER'} names no program: ${named}`)
  throw new Error('No Chrome or Chromium was found. Install one, or set LOOP_SDK_BROWSER to its path.')
}

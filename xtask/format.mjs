// `npm run format`: formats all code and applies Biome's safe fixes.

import { install, run, tool } from './shell.mjs'
import { rustEnvironment } from './toolchain.mjs'

install('.')
run('cargo', ['fmt', '--all'], { env: rustEnvironment() })
tool('@biomejs/biome/bin/biome', ['check', '--write'])

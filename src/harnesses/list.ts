// Every harness, by the folder that holds all that is known of it.
export { buzzAcp } from './buzz-acp/descriptor';
export { claude } from './claude/descriptor';
export { codex } from './codex/descriptor';
export { copilot } from './copilot/descriptor';
export { gemini } from './gemini/descriptor';
export { opencode } from './opencode/descriptor';
export { pi } from './pi/descriptor';

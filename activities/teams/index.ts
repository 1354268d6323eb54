// What seats of a team do to each other: starting a child, posting a message, adding up what they have spent.

export { deriveChildConfig } from "./child-config.ts";

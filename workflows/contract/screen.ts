export interface Screen {
  /** Plain text, with secrets and tokens scrubbed. */
  text: string;
  /** It is what a terminal shows now. Otherwise it is the end of what the session printed last. */
  live: boolean;
}

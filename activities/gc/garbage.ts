/** Something that nothing needs any more. Finding it changes nothing. */
export interface Garbage {
  name: string;
  /** It can be called again after it was cut off, and beside itself. */
  remove(): Promise<void>;
}

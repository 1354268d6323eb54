export function fingerprint(text?: string): string;
export function answer(request: unknown, text: string): string | undefined;

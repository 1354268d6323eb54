import { render } from "preact";
import { onShortcut } from "./keyboard.ts";
import { Shell } from "./shell.tsx";

addEventListener("keydown", onShortcut);
render(<Shell />, document.body);

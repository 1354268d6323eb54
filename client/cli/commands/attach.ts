import { type AddCommand, action } from "../action.ts";

export const attach: AddCommand = (program) =>
  program
    .command("attach")
    .description("join a seat's terminal; Ctrl-b d detaches")
    .argument("<name>", "a seat, or its session id")
    .action(action<object, [string]>(({ holdfast, args: [name] }) => holdfast.attach(name)));

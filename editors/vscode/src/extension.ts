import * as vscode from "vscode";
import { registerDebugger, showHeatMap, startDebugging } from "./debug";
import { LayoutView } from "./layout/view";
import { Listings } from "./listings";
import { MissingProgram, offerHelp } from "./programs";
import { sendToRepl } from "./repl";
import { Server } from "./server";
import { pickTarget, showTargetInStatusBar } from "./target";

type Action = (subject: never) => Promise<void> | void;

let server: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const reporting = (action: Action) => async (subject?: unknown) => {
    try {
      await action(subject as never);
    } catch (error) {
      if (error instanceof MissingProgram) void offerHelp(error, context.extensionUri);
      else void vscode.window.showErrorMessage(`Heddle: ${(error as Error).message}`);
    }
  };
  const command = (name: string, action: Action) =>
    vscode.commands.registerCommand(`heddle.${name}`, reporting(action));

  const listings = new Listings();
  const layouts = new LayoutView(context.extensionUri);
  const started = (server = new Server(listings));
  const restart = reporting(() => started.restart());
  context.subscriptions.push(
    listings,
    layouts,
    showTargetInStatusBar(started),
    command("pickTarget", pickTarget),
    command("sendToRepl", sendToRepl),
    command("showLayout", () => layouts.show(started)),
    registerDebugger(),
    command("debug", startDebugging),
    command("showHeatMap", (chosen) => showHeatMap(layouts, chosen)),
    command("restart", restart),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("heddle.path")) await restart();
    }),
  );
  void restart();
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}

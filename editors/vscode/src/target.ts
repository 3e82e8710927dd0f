// The target picker, and its place in the status bar.

import * as vscode from "vscode";
import { ask } from "./programs";
import { Server, TargetInForce } from "./server";

const SETTLING_MS = 150;

interface Target {
  name: string;
  vendor: string;
  architecture: string;
  products: string[];
}

export async function pickTarget(): Promise<void> {
  const { targets } = await ask<{ targets: Target[] }>("list", "targets");
  const choices = [
    { label: "Automatic", description: "the file's own, else sm_90a", name: undefined },
    ...targets.map(({ name, vendor, architecture, products }) => ({
      label: name,
      description: [vendor, architecture, ...products].join(" "),
      name,
    })),
  ];
  const placeHolder = "The target for code that names none of its own";
  const picked = await vscode.window.showQuickPick(choices, {
    placeHolder,
    matchOnDescription: true,
  });
  const isGlobal = !vscode.workspace.workspaceFolders;
  if (picked)
    await vscode.workspace.getConfiguration("heddle").update("target", picked.name, isGlobal);
}

/** The target at the cursor, which a file may name for itself. */
export function showTargetInStatusBar(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("target", vscode.StatusBarAlignment.Right, 101);
  item.name = "Heddle's target";
  item.command = "heddle.pickTarget";
  const update = async () => {
    const editor = vscode.window.activeTextEditor;
    const found =
      editor &&
      (await server.askAt<TargetInForce>(
        "heddle/target",
        editor.document,
        editor.selection.active,
      ));
    if (!found) {
      item.hide();
      return;
    }
    item.text = `$(${found.problem ? "warning" : "chip"}) ${found.target || "auto"}`;
    item.tooltip = found.problem || item.name;
    item.show();
  };
  let timer: NodeJS.Timeout | undefined;
  const later = () => {
    clearTimeout(timer);
    timer = setTimeout(() => void update().catch(item.hide.bind(item)), SETTLING_MS);
  };
  return vscode.Disposable.from(
    item,
    vscode.window.onDidChangeActiveTextEditor(later),
    vscode.window.onDidChangeTextEditorSelection(later),
    // The server publishes whenever a text or a setting has changed.
    vscode.languages.onDidChangeDiagnostics(later),
  );
}

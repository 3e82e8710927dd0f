// The target picker, and its place in the status bar.

import * as vscode from "vscode";
import { ask, setting } from "./programs";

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

export function showTargetInStatusBar(): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("target", vscode.StatusBarAlignment.Right, 101);
  item.name = item.tooltip = "Heddle's target";
  item.command = "heddle.pickTarget";
  const update = () => {
    item.text = `$(chip) ${setting("target") || "auto"}`;
    if (vscode.window.activeTextEditor?.document.languageId === "mlir") item.show();
    else item.hide();
  };
  update();
  return vscode.Disposable.from(
    item,
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.workspace.onDidChangeConfiguration(update),
  );
}

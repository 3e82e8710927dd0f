// Finds and runs Heddle's programs.

import { execFile } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

export class MissingProgram extends Error {}

export function setting(name: "path" | "target" | "device"): string {
  return vscode.workspace.getConfiguration("heddle").get(name, "");
}

function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

function searchedFolders(): string[] {
  // What an untrusted workspace holds is never run.
  const workspaces = vscode.workspace.isTrusted ? (vscode.workspace.workspaceFolders ?? []) : [];
  const roots = workspaces.map((folder) => folder.uri.fsPath);
  const chosen = setting("path").replace(/^~(?=\/|$)/, os.homedir());
  if (path.isAbsolute(chosen)) return [chosen];
  if (chosen) return roots.map((root) => path.join(root, chosen));
  return [
    ...roots.flatMap((root) => [path.join(root, "build/bin"), path.join(root, ".venv/bin")]),
    ...(process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder)),
    path.join(os.homedir(), ".local/bin"),
  ];
}

export function findProgram(name: "heddle" | "heddle-lsp" | "heddle-dap"): string {
  const found = searchedFolders()
    .map((folder) => path.join(folder, name))
    .find(isProgram);
  if (found) return found;
  const where = setting("path") ? `in ${setting("path")}` : "on the PATH";
  throw new MissingProgram(
    `${name} is not ${where}. Build it with "./dev build" in Heddle's checkout, or install ` +
      "Heddle's .deb, bundle or wheel, then choose the folder that holds it.",
  );
}

export async function offerHelp(error: MissingProgram, extension: vscode.Uri): Promise<void> {
  const [choose, read] = ["Choose Folder", "How to Install"];
  const answer = await vscode.window.showWarningMessage(error.message, choose, read);
  if (answer === read) {
    const readme = vscode.Uri.joinPath(extension, "readme.md");
    await vscode.commands.executeCommand("markdown.showPreview", readme);
  } else if (answer === choose) {
    const options = { canSelectFiles: false, canSelectFolders: true };
    const [folder] = (await vscode.window.showOpenDialog(options)) ?? [];
    if (folder)
      await vscode.workspace.getConfiguration("heddle").update("path", folder.fsPath, true);
  }
}

/** The JSON that `heddle` prints for these words. */
export function ask<Answer>(subcommand: string, operand: string): Promise<Answer> {
  const words = [subcommand, "--format=json", "--", operand];
  return new Promise((resolve, reject) => {
    execFile(findProgram("heddle"), words, { maxBuffer: 64 << 20 }, (error, output, errors) => {
      if (error) reject(new Error(errors.replace(/^heddle: error: /, "") || error.message));
      else resolve(output);
    });
  }).then((output) => JSON.parse(output as string) as Answer);
}

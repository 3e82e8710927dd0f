// Sends text to a REPL in a terminal.

import * as vscode from "vscode";
import { findProgram, setting } from "./programs";

let terminal: vscode.Terminal | undefined;

function openRepl(): vscode.Terminal {
  if (terminal && !terminal.exitStatus) return terminal;
  const flags = (["device", "target"] as const).filter(setting);
  return (terminal = vscode.window.createTerminal({
    name: "Heddle",
    shellPath: findProgram("heddle"),
    shellArgs: flags.map((flag) => `--${flag}=${setting(flag)}`),
    isTransient: true,
  }));
}

/** From this line until its brackets are closed. */
function statementAt(document: vscode.TextDocument, first: number): vscode.Range {
  let last = first;
  for (let depth = 0; last + 1 < document.lineCount; last++) {
    const code = document.lineAt(last).text.replace(/"(?:[^"\\]|\\.)*"|\/\/.*/g, "");
    depth += code.split(/[([{]/).length - code.split(/[)\]}]/).length;
    if (depth <= 0) break;
  }
  return document.lineAt(first).range.union(document.lineAt(last).range);
}

/** The selection. Without one, all of an MLIR file, or a script's statement, which it steps past. */
async function takeText(editor: vscode.TextEditor): Promise<string> {
  const { document, selection } = editor;
  if (!selection.isEmpty) return document.getText(selection);
  if (document.languageId === "mlir") {
    if (document.isUntitled) return document.getText();
    if (document.isDirty && !(await document.save())) throw new Error("the file cannot be saved");
    return `:load ${document.uri.fsPath}`;
  }
  const statement = statementAt(document, selection.active.line);
  const next = document.validatePosition(new vscode.Position(statement.end.line + 1, 0));
  editor.selection = new vscode.Selection(next, next);
  editor.revealRange(editor.selection);
  return document.getText(statement);
}

export async function sendToRepl(): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return;
  if (!vscode.workspace.isTrusted) throw new Error("nothing is run in an untrusted workspace");
  const repl = openRepl();
  repl.show(true);
  // A tab would ask for completions.
  repl.sendText((await takeText(editor)).trimEnd().replaceAll("\t", "  "));
}

// Sends text to a REPL in a terminal.

import * as path from "node:path";
import * as vscode from "vscode";
import { findProgram, setting } from "./programs";

let terminal: vscode.Terminal | undefined;
/** What the REPL was last told. */
let told = { target: "", folder: "" };

function openRepl(): vscode.Terminal {
  if (terminal && !terminal.exitStatus) return terminal;
  const flags = (["device", "target"] as const).filter(setting);
  told = { target: setting("target"), folder: "" };
  return (terminal = vscode.window.createTerminal({
    name: "Heddle",
    shellPath: findProgram("heddle"),
    shellArgs: flags.map((flag) => `--${flag}=${setting(flag)}`),
    // A pager would take the next statement for keys.
    env: { PAGER: "cat" },
    isTransient: true,
  }));
}

/** So that a name cannot end one statement, and begin another. */
function oneLine(name: string): string {
  if (/\p{Cc}/u.test(name)) throw new Error(`${JSON.stringify(name)} has a control character`);
  return name;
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
    return `:load ${oneLine(document.uri.fsPath)}`;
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
  const { uri, isUntitled } = editor.document;
  const wanted = {
    target: setting("target"),
    folder: isUntitled ? told.folder : path.dirname(uri.fsPath),
  };
  if (wanted.target !== told.target) repl.sendText(`:target ${oneLine(wanted.target) || "auto"}`);
  if (wanted.folder !== told.folder) repl.sendText(`:cd ${oneLine(wanted.folder)}`);
  told = wanted;
  // A tab would ask for completions.
  repl.sendText((await takeText(editor)).trimEnd().replaceAll("\t", "  "));
}

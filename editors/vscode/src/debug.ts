// Starts heddle-dap, and adds what the protocol lacks: a lens, hover over %values, and heat maps.

import * as vscode from "vscode";
import { Contents, LayoutView } from "./layout/view";
import { findProgram, setting } from "./programs";

const TYPE = "heddle";
const VALUE_NAME = /%[\w.$-]+(?:#\d+)?/;

function configurationFor(file: vscode.Uri, entry?: string): vscode.DebugConfiguration {
  return { type: TYPE, request: "launch", name: "Heddle", program: file.fsPath, entry };
}

/** A lens gives its subject; the command palette gives none. */
export async function startDebugging(subject?: { uri: string; function: string }): Promise<void> {
  const file = subject
    ? vscode.Uri.parse(subject.uri)
    : vscode.window.activeTextEditor?.document.uri;
  if (file?.scheme !== "file") throw new Error("save the file to debug it");
  const stopOnEntry = !vscode.debug.breakpoints.some(({ enabled }) => enabled);
  const configuration = {
    ...configurationFor(file, subject?.function.replace("@", "")),
    stopOnEntry,
  };
  await vscode.debug.startDebugging(vscode.workspace.getWorkspaceFolder(file), configuration);
}

/** Beside each of the server's Run lenses. */
export function withDebugLenses(lenses: vscode.CodeLens[]): vscode.CodeLens[] {
  return lenses.flatMap((lens) => {
    if (lens.command?.command !== "heddle.run") return [lens];
    const command = { ...lens.command, title: "Debug", command: "heddle.debug" };
    return [lens, new vscode.CodeLens(lens.range, command)];
  });
}

/** Of a variable in the side bar, or else of the value under the cursor. */
export async function showHeatMap(
  view: LayoutView,
  chosen?: { variable?: { evaluateName?: string } },
): Promise<void> {
  const session = vscode.debug.activeDebugSession;
  if (session?.type !== TYPE) throw new Error("no kernel has stopped");
  const editor = vscode.window.activeTextEditor;
  const word = editor?.document.getWordRangeAtPosition(editor.selection.active, VALUE_NAME);
  const expression =
    chosen?.variable?.evaluateName ??
    (word
      ? editor?.document.getText(word)
      : await vscode.window.showInputBox({ prompt: "An array, such as %acc" }));
  if (!expression) return;
  const contents = (await session.customRequest("heddle/array", { expression })) as Contents;
  await view.showContents(expression, contents);
}

export function registerDebugger(): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.debug.registerDebugAdapterDescriptorFactory(TYPE, {
      createDebugAdapterDescriptor: () =>
        new vscode.DebugAdapterExecutable(findProgram("heddle-dap")),
    }),
    vscode.debug.registerDebugConfigurationProvider(TYPE, {
      // F5 without a launch.json gives an empty configuration.
      resolveDebugConfiguration(folder, given) {
        const file = vscode.window.activeTextEditor?.document.uri;
        const chosen = given.type ? given : file && configurationFor(file);
        return chosen && { target: setting("target"), cwd: folder?.uri.fsPath, ...chosen };
      },
    }),
    vscode.languages.registerEvaluatableExpressionProvider(["mlir", "heddle"], {
      provideEvaluatableExpression(document, position) {
        const range = document.getWordRangeAtPosition(position, VALUE_NAME);
        return range && new vscode.EvaluatableExpression(range);
      },
    }),
  );
}

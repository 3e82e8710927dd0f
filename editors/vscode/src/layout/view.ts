// Finds the layout or intrinsic that is meant, and opens a page that draws it.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { ask } from "../programs";
import { Drawing, Fragment } from "./model";

const FRAGMENT_TEXT = /\b\d+(?:x\d+)*(?: (?:register|lane|warp)\[[^\]]*\])+/;

interface Intrinsic {
  name: string;
  mnemonic: string;
}

type Explanation =
  | { kind: "layout"; layout: string; shape: number[]; lanes?: Fragment["lanes"] }
  | {
      kind: "intrinsic";
      name: string;
      subgroup_size: number;
      lanes?: Partial<Record<string, Fragment["lanes"]>> | null;
      operands: Record<string, { shape: number[]; type: string }>;
    };

/** The word under the cursor counts most, then what the server says of it, then its line. */
async function textsAtCursor(): Promise<string[]> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return [];
  const { document, selection } = editor;
  const word = document.getWordRangeAtPosition(selection.active);
  const hovers = await vscode.commands.executeCommand<vscode.Hover[]>(
    "vscode.executeHoverProvider",
    document.uri,
    selection.active,
  );
  const said = hovers.flatMap(({ contents }) => contents as vscode.MarkdownString[]);
  return [
    document.getText(selection.isEmpty && word ? word : selection),
    said.map(({ value }) => value.replaceAll("\\", "")).join("\n"),
    document.lineAt(selection.active).text,
  ];
}

async function chooseSubject(): Promise<string | undefined> {
  const { intrinsics } = await ask<{ intrinsics: Intrinsic[] }>("list", "intrinsics");
  const names = new Set(intrinsics.map(({ name }) => name));
  for (const text of await textsAtCursor()) {
    const intrinsic = [...text.matchAll(/[\w.]+/g)].find(([word]) => names.has(word));
    const found = [intrinsic, FRAGMENT_TEXT.exec(text)].filter((match) => !!match);
    const [first] = found.sort((a, b) => a.index - b.index);
    if (first) return first[0];
  }
  const choices = intrinsics.map(({ name, mnemonic }) => ({ label: name, description: mnemonic }));
  const placeHolder = "There is no layout at the cursor. Show an intrinsic?";
  const options = { placeHolder, matchOnDescription: true };
  return (await vscode.window.showQuickPick(choices, options))?.label;
}

function toDrawing(found: Explanation): Drawing {
  if (found.kind === "layout") {
    const { layout, shape, lanes = [] } = found;
    const digits = /lane\[(.*?)\]/.exec(layout)?.[1]?.split(",") ?? [];
    return {
      title: layout,
      lanesPerWarp: digits.reduce((count, digit) => count * parseInt(digit), 1),
      fragments: [{ name: "", caption: shape.join(" × "), shape, lanes }],
    };
  }
  const fragments = Object.entries(found.operands).flatMap(([name, { shape, type }]) => {
    const lanes = found.lanes?.[name];
    return lanes?.length ? [{ name, caption: `${shape.join(" × ")}, ${type}`, shape, lanes }] : [];
  });
  if (!fragments.length) throw new Error(`the layouts of ${found.name} are opaque`);
  return { title: found.name, lanesPerWarp: found.subgroup_size, fragments };
}

export class LayoutView implements vscode.Disposable {
  private panel?: vscode.WebviewPanel;

  constructor(private readonly extension: vscode.Uri) {}

  dispose(): void {
    this.panel?.dispose();
  }

  async show(): Promise<void> {
    const subject = await chooseSubject();
    if (!subject) return;
    const drawing = toDrawing(await ask<Explanation>("explain", subject));
    this.panel ??= this.open();
    this.panel.webview.html = this.page(this.panel.webview, drawing);
    this.panel.reveal(undefined, true);
  }

  private open(): vscode.WebviewPanel {
    const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    const options = { enableScripts: true, localResourceRoots: [this.extension] };
    const panel = vscode.window.createWebviewPanel("heddle.layout", "Layout", place, options);
    panel.onDidDispose(() => (this.panel = undefined));
    return panel;
  }

  private page(webview: vscode.Webview, drawing: Drawing): string {
    const at = (file: string) =>
      webview.asWebviewUri(vscode.Uri.joinPath(this.extension, file)).toString();
    const nonce = randomUUID();
    const policy = `default-src 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'`;
    const data = JSON.stringify(drawing).replaceAll("<", "\\u003c");
    return `<!DOCTYPE html>
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <link rel="stylesheet" href="${at("media/layout.css")}">
      <body>
        <script type="application/json" id="drawing">${data}</script>
        <script nonce="${nonce}" src="${at("dist/page.js")}"></script>
      </body>`;
  }
}

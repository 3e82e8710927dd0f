// Finds the layout or intrinsic that is meant, and opens a page that draws it.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { ask } from "../programs";
import { Server } from "../server";
import { Drawing, Fragment } from "./model";

const FRAGMENT_TEXT = /\b\d+(?:x\d+)*(?: (?:register|lane|warp)\[[^\]]*\])+/;

interface Intrinsic {
  name: string;
  mnemonic: string;
}

/** The debug adapter's answer to `heddle/array`. */
export interface Contents {
  shape: number[];
  type: string;
  values: string[];
  layout?: string;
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

/** An intrinsic's name under the cursor, else the layout of what is there, else one in its line. */
async function subjectAtCursor(
  server: Server,
  intrinsics: Intrinsic[],
): Promise<string | undefined> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return undefined;
  const { document, selection } = editor;
  const range = document.getWordRangeAtPosition(selection.active);
  const word = range && document.getText(range);
  if (intrinsics.some(({ name }) => name === word)) return word;
  // An op's last layout is that of its result.
  const layouts = (await server.layoutsAt(document, selection.active)).reverse();
  const texts = [...layouts, document.lineAt(selection.active).text];
  return FRAGMENT_TEXT.exec(texts.join("\n"))?.[0];
}

async function chooseSubject(server: Server): Promise<string | undefined> {
  const { intrinsics } = await ask<{ intrinsics: Intrinsic[] }>("list", "intrinsics");
  const found = await subjectAtCursor(server, intrinsics);
  if (found) return found;
  const choices = intrinsics.map(({ name, mnemonic }) => ({ label: name, description: mnemonic }));
  const placeHolder = "There is no register layout at the cursor. Show an intrinsic?";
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

  async show(server: Server): Promise<void> {
    const subject = await chooseSubject(server);
    if (subject) this.draw(toDrawing(await ask<Explanation>("explain", subject)));
  }

  async showContents(title: string, { shape, type, values, layout }: Contents): Promise<void> {
    const held = layout ? toDrawing(await ask<Explanation>("explain", layout)) : undefined;
    const lanes = held?.fragments[0]?.lanes ?? [];
    const fragment = {
      name: title,
      caption: `${shape.join(" × ")}, ${type}`,
      shape,
      lanes,
      values,
    };
    this.draw({ title, lanesPerWarp: held?.lanesPerWarp ?? 1, fragments: [fragment] });
  }

  private draw(drawing: Drawing): void {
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

// Tiles, PTX or ISA beside their source. The cursor on either side lights up its lines on the other.

import * as path from "node:path";
import * as vscode from "vscode";

const SCHEME = "heddle-listing";
/** The comment that heads each run of instructions, such as `// matmul.mlir:27`. */
const MARKER = /^\s*(?:\/\/|;) (\S.*):(\d+)$/;
const FOLDERS = /^([ \t]*(?:\/\/|;) )\S*\/(?=\S+:\d+$)/gm;
const STALE = /^\/\/ OUT OF DATE: .*\n/;
const SETTLING_MS = 300;
const INSTRUCTION = /^\s+[a-z@{]/;

export interface Listing {
  uri: string;
  text: string;
}

interface Shown {
  source: vscode.Uri;
  text: string;
  /** For each line of the listing, the line of the source that it came from. */
  origins: (number | undefined)[];
  /** In the source. It follows edits, so that the listing stays with its `// -----` part. */
  line: number;
  recompile: (line: number) => Promise<{ text?: string; error?: string } | undefined>;
}

function findOrigins(text: string): (number | undefined)[] {
  let origin: number | undefined;
  return text.split("\n").map((line) => {
    const marker = MARKER.exec(line);
    if (marker) origin = Number(marker[2]) - 1;
    else if (line.includes("-- End function")) origin = undefined;
    return marker || INSTRUCTION.test(line) ? origin : undefined;
  });
}

export class Listings implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly shown = new Map<string, Shown>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly highlight = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("editor.findMatchHighlightBackground"),
    overviewRulerColor: new vscode.ThemeColor("editorOverviewRuler.findMatchForeground"),
  });
  private readonly subscriptions = vscode.Disposable.from(
    this.changed,
    this.highlight,
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
    vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => {
      if (textEditor === vscode.window.activeTextEditor) this.follow(textEditor);
    }),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (!contentChanges.length) return;
      for (const [uri, shown] of this.of(document)) {
        for (const { range, text } of contentChanges)
          if (range.end.line < shown.line)
            shown.line += text.split("\n").length - 1 - (range.end.line - range.start.line);
        this.markStale(uri, shown, "the source has changed");
      }
      // So it was changed on disk, or the edit was undone.
      if (!document.isDirty) this.refreshSoon(() => this.of(document));
    }),
    vscode.workspace.onDidSaveTextDocument((document) => this.refresh(this.of(document))),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("heddle.target")) this.refreshSoon(() => [...this.shown]);
    }),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => this.shown.delete(uri.toString())),
  );

  dispose(): void {
    this.subscriptions.dispose();
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.shown.get(uri.toString())?.text ?? "";
  }

  async show(
    source: vscode.Uri,
    listing: Listing,
    line: number,
    recompile: Shown["recompile"],
  ): Promise<void> {
    const name = path.basename(vscode.Uri.parse(listing.uri).path).replace(/\.s$/, ".amdgcn");
    const uri = vscode.Uri.from({ scheme: SCHEME, path: name, query: source.toString() });
    this.update(uri, { source, text: listing.text, origins: [], line, recompile });
    const editor = vscode.window.activeTextEditor;
    const beside = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true, preview: false };
    await vscode.window.showTextDocument(uri, beside);
    if (editor) this.follow(editor);
  }

  private update(uri: vscode.Uri, shown: Shown): void {
    const text = shown.text.replace(FOLDERS, "$1");
    this.shown.set(uri.toString(), { ...shown, text, origins: findOrigins(text) });
    this.changed.fire(uri);
  }

  private of(source: vscode.TextDocument): [string, Shown][] {
    return [...this.shown].filter(([, shown]) => shown.source.toString() === source.uri.toString());
  }

  private markStale(uri: string, shown: Shown, reason: string): void {
    shown.text = `// OUT OF DATE: ${reason.replaceAll("\n", " ")}\n${shown.text.replace(STALE, "")}`;
    shown.origins = [];
    this.changed.fire(vscode.Uri.parse(uri));
  }

  /** The server hears of a change a moment after the editor does. */
  private refreshSoon(listings: () => [string, Shown][]): void {
    setTimeout(() => void this.refresh(listings()), SETTLING_MS);
  }

  private async refresh(listings: [string, Shown][]): Promise<void> {
    for (const [uri, shown] of listings) {
      const source = await vscode.workspace.openTextDocument(shown.source);
      const { version } = source;
      const { text, error = "it was not compiled" } = (await shown.recompile(shown.line)) ?? {};
      if (source.version !== version) continue;
      if (text === undefined) this.markStale(uri, shown, error);
      else this.update(vscode.Uri.parse(uri), { ...shown, text });
    }
  }

  private follow(editor: vscode.TextEditor): void {
    const { line } = editor.selection.active;
    for (const other of vscode.window.visibleTextEditors) other.setDecorations(this.highlight, []);
    const listing = this.shown.get(editor.document.uri.toString());
    const origin = listing?.origins[line];
    if (listing && origin !== undefined) this.lightUp(listing.source.toString(), [origin]);
    for (const [uri, { origins }] of this.of(editor.document))
      this.lightUp(
        uri,
        [...origins.keys()].filter((index) => origins[index] === line),
      );
  }

  private lightUp(uri: string, lines: number[]): void {
    const ranges = lines.map((line) => new vscode.Range(line, 0, line, 0));
    for (const editor of editorsOf(uri)) {
      editor.setDecorations(this.highlight, ranges);
      const reveal = vscode.TextEditorRevealType.InCenterIfOutsideViewport;
      if (ranges[0]) editor.revealRange(ranges[0], reveal);
    }
  }
}

function editorsOf(uri: string): vscode.TextEditor[] {
  return vscode.window.visibleTextEditors.filter(({ document }) => document.uri.toString() === uri);
}

// heddle-lsp, and what happens around the commands that it offers.

import * as vscode from "vscode";
import { LanguageClient, LSPErrorCodes, ResponseError } from "vscode-languageclient/node";
import { withDebugLenses } from "./debug";
import { Listing, Listings } from "./listings";
import { findProgram, setting } from "./programs";

const SCHEMES = ["file", "untitled"];

/** The argument of each of the server's commands. */
interface Subject {
  uri: string;
  line: number;
}

export interface TargetInForce {
  /** Empty if nothing names one. */
  target: string;
  /** Why the setting is not used. */
  problem: string;
}

type Outcome = { ok: boolean; stopped?: boolean; error?: string } & Partial<Listing>;

function subjectAtCursor(): Subject | undefined {
  const editor = vscode.window.activeTextEditor;
  return editor && { uri: editor.document.uri.toString(), line: editor.selection.active.line };
}

export class Server {
  private client?: LanguageClient;
  /** The commands that have not answered yet. */
  private readonly running = new Set<string>();
  private changes = Promise.resolve();
  private readonly log = vscode.window.createOutputChannel("Heddle Server");
  private readonly output = vscode.window.createOutputChannel("Heddle");

  constructor(private readonly listings: Listings) {}

  restart(): Promise<void> {
    const next = async () => {
      await this.stop();
      await this.start();
    };
    return (this.changes = this.changes.then(next, next));
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await vscode.commands.executeCommand("setContext", "heddle.canRun", false);
    if (client?.isRunning()) await client.dispose();
  }

  /** The text of each layout that belongs to what is at a place. */
  async layoutsAt(document: vscode.TextDocument, place: vscode.Position): Promise<string[]> {
    const found = await this.askAt<{ layout: string }[]>("heddle/layouts", document, place);
    return found?.map(({ layout }) => layout) ?? [];
  }

  async askAt<Answer>(
    method: string,
    document: vscode.TextDocument,
    place: vscode.Position,
  ): Promise<Answer | undefined> {
    if (!this.client?.isRunning() || document.languageId !== "mlir") return undefined;
    if (!SCHEMES.includes(document.uri.scheme)) return undefined;
    const params = this.client.code2ProtocolConverter.asTextDocumentPositionParams(document, place);
    return this.client.sendRequest<Answer>(method, params);
  }

  private async start(): Promise<void> {
    const lenses = vscode.workspace.isTrusted;
    this.client = new LanguageClient(
      "heddle",
      "Heddle",
      { command: findProgram("heddle-lsp") },
      {
        documentSelector: SCHEMES.map((scheme) => ({ scheme, language: "mlir" })),
        initializationOptions: () => ({
          target: setting("target"),
          device: setting("device"),
          lenses,
        }),
        synchronize: { configurationSection: "heddle" },
        outputChannel: this.log,
        middleware: {
          provideCodeLenses: async (document, token, ask) =>
            withDebugLenses((await ask(document, token)) ?? []),
          executeCommand: (command, [given]: (Partial<Subject> | undefined)[]) =>
            this.execute(command, given),
        },
      },
    );
    this.client.onNotification("heddle/output", ({ text }: { text: string }) => {
      this.output.append(text);
      this.output.show(true);
    });
    await this.client.start();
    await vscode.commands.executeCommand("setContext", "heddle.canRun", lenses);
  }

  private async send(command: string, subject: object): Promise<Outcome | undefined> {
    try {
      return await this.client?.sendRequest("workspace/executeCommand", {
        command,
        arguments: [subject],
      });
    } catch (error) {
      if (!(error instanceof ResponseError) || error.code !== LSPErrorCodes.RequestCancelled)
        throw error;
      return { ok: false, stopped: true };
    }
  }

  /** A lens gives its subject; the command palette gives none. */
  private async execute(command: string, given?: Partial<Subject>): Promise<void> {
    const subject = given?.uri ? (given as Subject) : subjectAtCursor();
    const key = JSON.stringify([command, subject]);
    if (!subject || !vscode.workspace.isTrusted || this.running.has(key)) return;
    const isListing = command.startsWith("heddle.show");
    if (!isListing && command !== "heddle.stop") this.output.clear();
    this.running.add(key);
    const outcome = await this.send(command, { ...subject, show: false }).finally(() =>
      this.running.delete(key),
    );
    if (outcome?.text !== undefined)
      await this.listings.show(
        vscode.Uri.parse(subject.uri),
        outcome as Listing,
        subject.line,
        (line) => this.send(command, { ...subject, line, show: false }),
      );
    else if (outcome?.stopped && !isListing) this.output.appendLine("Stopped.");
    else if (outcome?.error && isListing) void vscode.window.showErrorMessage(outcome.error);
    else if (outcome?.error) this.output.appendLine(outcome.error);
  }
}

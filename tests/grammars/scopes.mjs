// Tokenizes standard input as VS Code would, in the scope that is the argument.
// Prints each line as a list of [text, scopes].

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(new URL("../../editors/vscode/", import.meta.url));
const textmate = require("vscode-textmate");
const oniguruma = require("vscode-oniguruma");

await oniguruma.loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
const registry = new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar(scope) {
    const file = `../../grammars/textmate/${scope.replace("source.", "")}.tmLanguage.json`;
    return JSON.parse(readFileSync(new URL(file, import.meta.url), "utf8"));
  },
});
const grammar = await registry.loadGrammar(process.argv[2]);

let input = "";
for await (const chunk of process.stdin.setEncoding("utf8")) input += chunk;
let state = textmate.INITIAL;
const lines = input.split("\n").map((line) => {
  const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
  state = ruleStack;
  return tokens.map((token) => [line.slice(token.startIndex, token.endIndex), token.scopes]);
});
console.log(JSON.stringify(lines));

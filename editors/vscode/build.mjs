// Writes dist/ and syntaxes/, which with media/ are all that the extension needs.

import { cpSync } from "node:fs";
import { buildSync } from "esbuild";

const common = { bundle: true, minify: true, outdir: "dist", logLevel: "warning" };
buildSync({ ...common, entryPoints: ["src/extension.ts"], platform: "node", external: ["vscode"] });
buildSync({ ...common, entryPoints: ["src/layout/page.ts"] });
cpSync("../../grammars/textmate", "syntaxes", { recursive: true });

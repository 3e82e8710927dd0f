// For all of the project's JavaScript and TypeScript. `./dev lint` runs it from the root.

import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

const globals = (names) => ({
  globals: Object.fromEntries(names.split(" ").map((name) => [name, "readonly"])),
});

export default defineConfig(
  js.configs.recommended,
  { files: ["**/*.mjs"], languageOptions: globals("console process URL") },
  {
    files: ["**/grammar.js"],
    languageOptions: globals("alias choice field grammar optional prec repeat repeat1 seq token"),
    // Tree-sitter reads regular expressions as Rust does, which needs more escapes.
    rules: { "no-useless-escape": "off" },
  },
  {
    files: ["**/*.ts"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }] },
  },
);

// Uses the extension in code-server, as a person would, and leaves screenshots.
// usage: vscode.mjs CHROMIUM ADDRESS WORKSPACE SCREENSHOT_FOLDER, with code-server's PASSWORD set

import assert from "node:assert/strict";
import { createRequire } from "node:module";

const require = createRequire(new URL("../../editors/vscode/", import.meta.url));
const [executablePath, address, workspace, screenshots] = process.argv.slice(2);

const browser = await require("playwright-core").chromium.launch({
  executablePath,
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ],
});
const page = await browser.newPage({ viewport: { width: 1400, height: 800 } });
page.setDefaultTimeout(120_000);

const screenshot = (name) => page.screenshot({ path: `${screenshots}/${name}.png` });
const see = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
const lens = (title) => page.locator(".codelens-decoration a", { hasText: title }).first();

async function choose(text) {
  await page.locator(".quick-input-box input").fill(text);
  await page
    .locator(".quick-input-list .label-name", { hasText: text.replace(/^>/, "") })
    .first()
    .click();
}

async function command(title) {
  await page.keyboard.press("F1");
  await choose(`>${title}`);
}

async function open(file) {
  await page.keyboard.press("Control+p");
  await choose(file);
  await see(".tab.active", file);
}

async function clickOn(line, word) {
  await page.locator(".view-line", { hasText: line }).getByText(word).first().click();
}

async function layoutPage(title) {
  const frame = page.frameLocator("iframe.webview").frameLocator("#active-frame");
  await frame.locator("h2", { hasText: title }).waitFor();
  return frame;
}

const steps = {
  async untrusted() {
    await page.request.post(`${address}login`, { form: { password: process.env.PASSWORD } });
    await page.goto(`${address}?folder=${encodeURIComponent(workspace)}`);
    await see(".statusbar-item", "Restricted Mode");
    await open("kernel.mlir");
    // The workspace's own build/bin is passed over.
    await see(".notification-list-item-message", "heddle-lsp is not on the PATH");
  },

  async trusted() {
    await command("Manage Workspace Trust");
    await page
      .locator(".workspace-trust-editor")
      .getByRole("button", { name: "Trust", exact: true })
      .click();
    await page
      .locator(".statusbar-item", { hasText: "Restricted Mode" })
      .waitFor({ state: "hidden" });
    await page.keyboard.press("Escape");
    await open("kernel.mlir");
    await lens("Run").click();
    await see(".output-view .view-line", /second\sline/);
  },

  async sanitize() {
    await lens("Sanitize").click();
    await page.locator(".squiggly-error").first().waitFor();
    await command("Focus on Problems View");
    await see(".markers-panel .marker-code", "race");
  },

  async listing() {
    await command("Clear All Notifications");
    await page.locator('[id="heddle.heddle.target"]').click();
    await choose("gfx1100");
    await see('[id="heddle.heddle.target"]', "gfx1100");
    await clickOn("memref.store", "%out");
    await command("Show ISA");
    await see(".tab.active", "kernel.amdgcn");
    await see(".view-line", "global_store");
    await page
      .locator(".editor-group-container")
      .last()
      .locator(".view-overlays .cdr[class*=TextEditorDecorationType]")
      .first()
      .waitFor();
  },

  async staleListing() {
    await clickOn("memref.store", "%out");
    await page.keyboard.type("@");
    await see(".view-line", /OUT\sOF\sDATE/);
    await page.keyboard.press("Control+z");
    await page.keyboard.press("Control+s");
    await page.locator(".view-line", { hasText: /OUT\sOF\sDATE/ }).waitFor({ state: "hidden" });
  },

  async intrinsic() {
    await command("View: Close All Editors");
    await command("Toggle Panel Visibility");
    await open("kernel.mlir");
    await command("Show Layout");
    await see(".quick-input-list", "MFMA");
    await choose("MFMA_F32_16x16x16_F16");
    const frame = await layoutPage("MFMA_F32_16x16x16_F16");
    await frame.getByLabel("lane 17", { exact: true }).hover();
    await frame.getByText("C[4,1] C[5,1] C[6,1] C[7,1]").waitFor();
    assert.deepEqual(await frame.locator(".cell.lit").allTextContents(), Array(12).fill("17"));
  },

  async tile() {
    await command("View: Close All Editors");
    await command("Toggle Primary Side Bar Visibility");
    await open("matmul.mlir");
    await lens("Tiles").waitFor();
    await clickOn("= tile.mma", "%next");
    await command("Show Layout");
    const frame = await layoutPage("128x256 register");
    await frame.getByLabel("warp 1 lane 5", { exact: true }).hover();
    await frame.getByText("warp 1 lane 5 holds").waitFor();
    assert.equal(await frame.locator(".cell.lit").count(), (128 * 256) / 256);
  },

  async debug() {
    await command("View: Close All Editors");
    await open("matmul.mlir");
    await clickOn("= tile.mma", "%next");
    await page.keyboard.press("F9");
    await page.keyboard.press("Control+End");
    await lens("Debug").click();
    await see(".debug-variables .name", "%tile_m");
    await page.keyboard.press("F5");
    await page.locator(".debug-toolbar .codicon-debug-step-back").click();
    await see(".debug-call-stack .line-number", "29:");
    await page.locator(".view-line", { hasText: "%b[%k" }).getByText("%k").first().hover();
    await see(".debug-hover-widget", "64");
  },

  async heatMap() {
    await clickOn("= tile.mma", "%sum");
    await command("Show Heat Map");
    await command("Toggle Panel Visibility");
    const frame = await layoutPage("%sum");
    await frame
      .locator(".cell")
      .nth(17 * 256 + 3)
      .dispatchEvent("pointerover");
    await frame.getByText(/%sum\[17,3\] = -?[\d.]+ is in\s+\(warp \d lane \d+/).waitFor();
  },

  async repl() {
    await page.keyboard.press("Shift+F5");
    await open("tour.hd");
    await clickOn("1111", "1111");
    await page.keyboard.press("Shift+Enter");
    await see(".xterm-rows", "5555");
    await see(".xterm-rows", ":cd");
  },
};

try {
  for (const [name, step] of Object.entries(steps)) {
    try {
      await step();
    } finally {
      await screenshot(name);
    }
  }
} finally {
  await browser.close();
}

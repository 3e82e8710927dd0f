// Uses the extension in code-server, as a person would, and leaves screenshots.
// usage: vscode.mjs CHROMIUM ADDRESS WORKSPACE SCREENSHOT_FOLDER, with code-server's PASSWORD set

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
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
page.setDefaultTimeout(60_000);

const screenshot = (name) => page.screenshot({ path: `${screenshots}/${name}.png` });
const see = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
const lose = (selector, text) =>
  page.locator(selector, { hasText: text }).first().waitFor({ state: "hidden" });
const TARGET = '[id="heddle.heddle.target"]';
const OUTPUT = ".output-view .view-line";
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

function changeOnDisk(file, from, to) {
  const path = `${workspace}/${file}`;
  writeFileSync(path, readFileSync(path, "utf8").replace(from, to));
}

async function chooseTarget(name) {
  await command("Heddle: Choose Target");
  await choose(name);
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

  async failedRun() {
    await open("failing.mlir");
    await see(TARGET, "sm_75");
    await lens("Run").click();
    await see(OUTPUT, /went\swrong/);
    await lose(OUTPUT, /second\sline/);
    await command("Clear All Notifications");
  },

  async stop() {
    await open("parts.mlir");
    await see(TARGET, "auto");
    await lens("Run").click();
    await see(OUTPUT, "begun");
    await lens("Stop").click();
    await see(OUTPUT, "Stopped.");
    await see(OUTPUT, "begun");
    await lens("Run").waitFor();
    assert.equal(await page.locator(".notification-list-item .codicon-error").count(), 0);
  },

  async listingFollows() {
    await clickOn("@upper", "@upper");
    await command("Show PTX");
    await see(".view-line", /entry\supper/);
    await page.keyboard.press("Control+Home");
    for (let line = 0; line < 6; line++) await page.keyboard.press("Enter");
    await page.keyboard.press("Control+s");
    await lose(".view-line", /OUT\sOF\sDATE/);
    await see(".view-line", /entry\supper/);
    await chooseTarget("sm_80");
    await see(".view-line", /target\ssm_80/);
    // Its tab is hidden while the file changes.
    await page.locator(".tab", { hasText: "parts.ptx" }).click();
    await open("failing.mlir");
    changeOnDisk("parts.mlir", "@upper", "@renamed");
    await see(".view-line", "@renamed");
    await page.locator(".tab", { hasText: "parts.ptx" }).click();
    await see(".view-line", /entry\srenamed/);
    // A save of what does not compile marks the listing, and raises no popup.
    await command("Clear All Notifications");
    await clickOn("@renamed", "gpu.return");
    await page.keyboard.type("?");
    await page.keyboard.press("Control+s");
    await see(".view-line", /OUT\sOF\sDATE:\sPTX/);
    assert.equal(await page.locator(".notification-list-item .codicon-error").count(), 0);
  },

  async enter() {
    await command("View: Close All Editors");
    await open("failing.mlir");
    await clickOn("cf.assert", "cf.assert");
    await page.keyboard.press("Control+Enter");
    await page.keyboard.type("%c = arith.constant 1 : index");
    await page.keyboard.press("Control+Space");
    await see(".suggest-widget.visible", "index");
    await page.keyboard.press("Enter");
    await see(".statusbar-item", "Ln 6,");
    await command("File: Revert File");
  },

  async sanitize() {
    await open("kernel.mlir");
    await lens("Sanitize").click();
    await page.locator(".squiggly-error").first().waitFor();
    await command("Focus on Problems View");
    await see(".markers-panel .marker-code", "race");
  },

  async listing() {
    await command("Clear All Notifications");
    await page.locator(TARGET).click();
    await choose("gfx1100");
    await see(TARGET, "gfx1100");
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
    await clickOn("= tile.mma", "tile.mma");
    await command("Show Layout");
    const frame = await layoutPage("128x256 register");
    await frame.getByLabel("warp 1 lane 5", { exact: true }).hover();
    await frame.getByText("warp 1 lane 5 holds").waitFor();
    assert.equal(await frame.locator(".cell.lit").count(), (128 * 256) / 256);
  },

  async hover() {
    await page.locator(".view-line", { hasText: "= tile.mma" }).getByText("%next").first().hover();
    await see(".monaco-hover", "Cells are");
    await page.keyboard.press("Escape");
  },

  async rowInLight() {
    await command("View: Close All Editors");
    await command("Preferences: Toggle between Light/Dark Themes");
    await open("softmax.mlir");
    await lens("Tiles").waitFor();
    await page.keyboard.press("Control+g");
    await page.keyboard.type("43\n");
    await clickOn("%peaks", "%peaks");
    await command("Show Layout");
    const frame = await layoutPage(/^\d+ /);
    await frame.locator(".lane").first().hover();
    const lit = frame.locator(".cell.lit").first();
    assert.ok((await lit.boundingBox()).height > 8);
    const colour = await lit.evaluate((cell) => globalThis.getComputedStyle(cell).backgroundColor);
    assert.ok(Math.max(...colour.match(/\d+/g).map(Number)) < 160, `${colour} is pale`);
    await screenshot("light");
    await command("Preferences: Toggle between Light/Dark Themes");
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
    await clickOn(":load", "load");
    for (let statement = 0; statement < 4; statement++) await page.keyboard.press("Shift+Enter");
    await see(".xterm-rows", "5555");
    await chooseTarget("gfx950");
    await open("kernel.mlir");
    await see(TARGET, "gfx950");
    await open("tour.hd");
    await clickOn("times(1111", "1111");
    await page.keyboard.press("Shift+Enter");
    await see(".xterm-rows", ":target gfx950");
  },

  async misspeltTarget() {
    await open("kernel.mlir");
    await see(TARGET, "gfx950");
    changeOnDisk(".vscode/settings.json", "gfx950", "sm_8");
    await page.locator(`${TARGET} .codicon-warning`).waitFor();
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

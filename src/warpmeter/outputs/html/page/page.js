// The theme, the files that the page holds, and links that also work in a sandboxed frame such as MLflow's.
"use strict";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  document.getElementById("theme").setAttribute("aria-pressed", dark);
  document.dispatchEvent(new Event("themechange"));
}

setTheme(systemIsDark.matches);
systemIsDark.addEventListener("change", () => setTheme(systemIsDark.matches));
document.getElementById("theme").addEventListener("click", () => {
  setTheme(document.documentElement.dataset.theme !== "dark");
});

// Such a frame has no address that a link could build on, and may download nothing.
const isFramed = ["blob:", "about:", "data:"].includes(location.protocol);

async function inflate(text) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function disableFiles(root) {
  for (const button of isFramed ? root.querySelectorAll("button.file") : []) {
    Object.assign(button, { disabled: true, title: "In the list of artifacts, beside this page" });
  }
}

async function download(name) {
  const bytes = await inflate(JSON.parse(document.getElementById("file-data").textContent)[name].bytes);
  const href = URL.createObjectURL(new Blob([bytes], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.csv` }).click();
}

document.addEventListener("DOMContentLoaded", () => disableFiles(document));
document.addEventListener("click", (event) => {
  if (event.target.dataset.file) download(event.target.dataset.file);
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  const target = document.getElementById(link.getAttribute("href").slice(1));
  if (link.dataset.reveal) {
    event.preventDefault();
    target.dispatchEvent(new CustomEvent("reveal", { detail: Number(link.dataset.reveal) }));
  } else if (isFramed) {
    event.preventDefault();
    target.scrollIntoView();
  }
});

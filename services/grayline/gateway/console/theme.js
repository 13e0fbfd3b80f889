// Not a module, so that it runs before the first paint: nobody wants a white flash at 3 a.m.
try {
  document.documentElement.dataset.theme = localStorage.getItem("grayline.theme") ?? "system";
} catch {
  // Storage is blocked, and the system's theme holds.
}

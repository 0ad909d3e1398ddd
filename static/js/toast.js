const SHOWN_FOR_MS = 4000;

/** Show a passing message, which screen readers announce too. */
export function toast(message) {
  const element = document.createElement("div");
  element.className = "toast";
  element.textContent = message;
  document.getElementById("toasts").append(element);
  setTimeout(() => element.remove(), SHOWN_FOR_MS);
}

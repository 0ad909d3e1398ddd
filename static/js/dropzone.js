// Files dropped anywhere on the page go into the form's file field, which works without this too.
const MOST_NAMED = 6;
const field = () => document.querySelector(".dropzone input");

function showChosen() {
  const names = [...field().files].map((file) => file.name);
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  document.getElementById("chosen").textContent = names.slice(0, MOST_NAMED).join(", ") + more;
}

const highlight = (on) => field().closest(".dropzone").classList.toggle("dragging", on);
const carriesFiles = (event) => event.dataTransfer.types.includes("Files");

document.addEventListener("change", (event) => event.target === field() && showChosen());
document.addEventListener("dragleave", () => highlight(false));

document.addEventListener("dragover", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  highlight(true);
});

document.addEventListener("drop", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  highlight(false);
  field().files = event.dataTransfer.files;
  showChosen();
});

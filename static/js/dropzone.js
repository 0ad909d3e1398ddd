// Files dropped anywhere on the page go into the form's file field, which works without this too.
const MOST_NAMED = 6;
const field = () => document.querySelector(".dropzone input");

function showChosen() {
  const names = [...field().files].map((file) => file.name);
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  document.getElementById("chosen").textContent = names.slice(0, MOST_NAMED).join(", ") + more;
  askAboutSeveral();
}

/** A month of runs stored as one, or one run stored as many, gives wrong rates, so neither is the default. */
function askAboutSeveral() {
  const question = document.getElementById("several");
  question.hidden = question.disabled = field().files.length < 2;
  question.querySelector("input").required = true;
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

// What was read comes below the form, often out of sight.
document.addEventListener("htmx:after:swap", () => document.getElementById("outcome").scrollIntoView({ block: "nearest" }));

if (field()) askAboutSeveral();

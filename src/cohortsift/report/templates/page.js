for (const button of document.querySelectorAll(".copy")) {
  const asText = (cell) => {
    const text = cell.replace(/\s+/g, " ");
    // A spreadsheet reads a number only with a hyphen, and takes anything longer for a formula.
    if (/^[-−][\d,]*\.?\d+(e[-+]\d+)?$/.test(text)) return text.replace("−", "-");
    if (/^-\d/.test(text)) return text.replace(/(?<![\w.])-(?=\d)/g, "−");
    // An apostrophe keeps it from running someone's wording.
    return /^\s*[=+\-@]/.test(text) ? `'${text}` : text;
  };
  const contents = () => {
    const part = button.closest("figure, section");
    if (!part.matches("figure")) {
      const lines = [...part.querySelectorAll(".methods, .references li")].map((each) => each.textContent);
      return { "text/plain": lines.join("\n\n") };
    }
    const table = document.createElement("table");
    for (const row of part.querySelectorAll("tr:not([hidden])")) {
      const copy = table.insertRow();
      for (const cell of row.cells) {
        copy.append(Object.assign(document.createElement(cell.tagName), { textContent: asText(cell.textContent), colSpan: cell.colSpan }));
      }
    }
    const lines = [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent).join("\t"));
    return { "text/plain": lines.join("\n"), "text/html": table.outerHTML };
  };
  button.hidden = false;
  button.addEventListener("click", () => {
    // The newer clipboard interface is not offered on a plain http address.
    document.addEventListener("copy", (event) => {
      for (const [type, content] of Object.entries(contents())) event.clipboardData.setData(type, content);
      event.preventDefault();
    }, { once: true });
    button.textContent = document.execCommand("copy") ? "Copied" : "Select it and copy";
    setTimeout(() => { button.textContent = "Copy"; }, 2000);
  });
}

for (const box of document.querySelectorAll(".scroll")) {
  const sign = Object.assign(document.createElement("p"), { className: "more small", textContent: "Scroll sideways for the rest →" });
  box.before(sign);
  const mark = () => {
    sign.hidden = box.scrollWidth <= box.clientWidth + 1;
    box.tabIndex = sign.hidden && box.scrollHeight <= box.clientHeight + 1 ? -1 : 0;
  };
  new ResizeObserver(mark).observe(box);
  mark();
}

{
  const opener = document.querySelector("nav button");
  opener.parentElement.addEventListener("click", ({ target }) => {
    opener.setAttribute("aria-expanded", target === opener && opener.getAttribute("aria-expanded") === "false");
  });
}

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});

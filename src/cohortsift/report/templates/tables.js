for (const figure of document.querySelectorAll(".sortable")) {
  // A whole number must be a whole cell, or "5" would find 0.75. "0.82" finds 0.816 and 0.829.
  const isFigure = (word, cell) => {
    const [wanted, given] = [word, cell].map((text) => text.replace("−", "-").replace(/^\./, "0."));
    const decimals = wanted.split(".")[1]?.length;
    return decimals ? given.startsWith(wanted) || Math.abs(parseFloat(given) - wanted) <= 0.5001 * 10 ** -decimals && given.includes(".") : given === wanted;
  };
  const body = figure.querySelector("tbody");
  const rows = [...body.rows];
  const headings = [...figure.querySelectorAll("thead th")];

  const box = figure.querySelector("input");
  const filter = () => {
    const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const row of rows) {
      const cells = [...row.cells].map((cell) => cell.textContent.toLowerCase());
      const counts = cells.filter((_, at) => headings[at].textContent !== "Model");
      const text = cells.filter((_, at) => headings[at].classList.contains("words")).join(" ");
      const said = `${text} ${row.dataset.keywords ?? ""}`.toLowerCase();
      row.hidden = !words.every((word) => (/^[-−]?[\d.]*\d$/.test(word) ? counts.some((cell) => isFigure(word, cell)) : said.includes(word)));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    figure.querySelector("output").value = words.length ? `${shown} of ${rows.length} rows` : `${rows.length} rows`;
    figure.querySelector(".filtered").textContent = words.length ? ` that matches “${box.value.trim()}” (${shown} of ${rows.length})` : "";
  };
  box.addEventListener("input", filter);
  // On Back, the browser refills the box without telling anyone.
  addEventListener("pageshow", () => setTimeout(filter));

  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const number = (text) => (text.startsWith("<") ? 0 : Number(text.replace("−", "-")));
    const compare = heading.classList.contains("words")
      ? (a, b) => a.localeCompare(b, undefined, { numeric: true })
      : (a, b) => number(a) - number(b);
    rows.sort((...pair) => {
      const [a, b] = pair.map((row) => row.cells[column].textContent);
      return !a - !b || sign * compare(a, b); // Blanks go last either way.
    });
    body.append(...rows);
  }));
}

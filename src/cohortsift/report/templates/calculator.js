function sum(numbers) {
  return numbers.reduce((total, each) => total + each, 0);
}

{
  const form = document.querySelector(".calculator");
  const fields = [...form.querySelectorAll("[data-variable]")];
  const [figures, state, drivers] = ["dl", ".state", ".drivers"].map((each) => form.querySelector(each));
  const MOST_DRIVERS = 5;
  const counted = (n, noun) => `${n} ${noun}${n === 1 ? " is" : "s are"}`;
  const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

  const asNumber = (field, text) => (field.type === "date" ? Date.parse(text) / 864e5 : Number(text));

  // NaN stands for no answer. A fault stops the result, and a warning goes with it.
  const read = (field) => {
    const text = field.value.trim().replace("−", "-");
    if (field.validity.badInput) return { fault: "Finish the date." };
    if (!text) return { value: NaN };
    if (field.type === "text") {
      if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(text)) return { fault: "Is the comma a decimal point? Use a point, or leave it out." };
      if (!/^[-+]?(\d+[.,]?\d*|[.,]\d+)$/.test(text)) return { fault: "Type a number only." };
    }
    const value = asNumber(field, text.replace(",", "."));
    if (value < Number(field.dataset.least) || value > Number(field.dataset.most)) {
      return { fault: "Too far outside the study’s range for a result. Check the value and its units." };
    }
    const isOutside = value < asNumber(field, field.dataset.low) || value > asNumber(field, field.dataset.high);
    return { value, warning: isOutside && "Outside the study’s range. Check the value and its units." };
  };

  const percent = (share) => {
    if (share < 0.001) return "<0.1%";
    return share > 0.99 ? ">99%" : `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
  };

  const ratio = (value) => {
    if (value < 0.01) return "<0.01";
    return value > 100 ? ">100" : `${Number(value.toPrecision(2))}`;
  };

  const showDrivers = ({ effects, outputs }) => {
    let own = effects[0];
    if (effects.length > 1) { // Of several classes, the likeliest against the rest.
      const likeliest = outputs.indexOf(Math.max(...outputs));
      own = effects[likeliest].map((each, at) => each - sum(effects.map((row) => row[at])) / effects.length);
      drivers.querySelector(".whose").textContent = `“${figures.querySelectorAll("dt")[likeliest].textContent}”`;
    }
    const largest = Math.max(...own.map(Math.abs));
    const leading = [...own.keys()].filter((at) => Math.abs(own[at]) > 0.02 * largest + 1e-9)
      .sort((a, b) => Math.abs(own[b]) - Math.abs(own[a])).slice(0, MOST_DRIVERS);
    drivers.querySelector("ol").replaceChildren(...leading.map((at) => {
      const field = fields[at];
      const answer = field.selectedOptions?.[0].textContent ?? (field.value || "Not answered");
      const [item, bar] = [element("li"), element("i")];
      item.className = own[at] > 0 ? "raises" : "lowers";
      bar.style.width = `${100 * Math.abs(own[at]) / largest}%`;
      item.append(element("b", own[at] > 0 ? "Higher: " : "Lower: "), `${field.labels[0].textContent} — ${answer}`, bar);
      return item;
    }));
    drivers.hidden = !leading.length;
  };

  const update = () => {
    const answers = fields.map(read);
    answers.forEach(({ fault, warning }, at) => {
      fields[at].setAttribute("aria-invalid", Boolean(fault || warning));
      fields[at].parentElement.querySelector(".flag").textContent = fault || warning || "";
    });
    const [faults, outside, skipped] = [(each) => each.fault, (each) => each.warning, (each) => Number.isNaN(each.value)]
      .map((test) => answers.filter(test).length);
    figures.hidden = drivers.hidden = faults > 0 || skipped === fields.length;
    if (figures.hidden) {
      state.textContent = faults ? "Correct the marked answer to see the result." : "Answer the questions to see the result.";
      return;
    }
    const result = calculate(answers.map((each) => each.value));
    figures.querySelectorAll("[data-column]").forEach((cell, at) => {
      const [value, decimals] = [result.outputs[at], cell.dataset.decimals];
      cell.dataset.value = value;
      cell.textContent = decimals ? value.toFixed(decimals).replace("-", "−") : ("ratio" in cell.dataset ? ratio : percent)(value);
    });
    if (result.points !== null) figures.querySelector(".total").textContent = result.points;
    const rare = form.querySelectorAll("[data-rare]:checked").length;
    state.textContent = [
      outside && `${counted(outside, "value")} outside the study’s range, so the result may be wrong.`,
      rare && `${counted(rare, "answer")} rare in the study, so the result rests on few people.`,
      skipped && `${counted(skipped, "question")} not answered, so the result is less sure.`,
    ].filter(Boolean).join(" ");
    showDrivers(result);
  };

  form.addEventListener("input", update);
  form.addEventListener("focusout", update); // Half a date fires no input.
  form.addEventListener("reset", () => setTimeout(update));
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("pagehide", () => form.reset());
  addEventListener("pageshow", update);
  update();
}

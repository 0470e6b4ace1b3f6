// Search and sort the rows of a result. Cells are set as text, so nothing in a data set can become markup.
for (const part of document.querySelectorAll("details.rows")) {
  part.addEventListener("toggle", () => {
    const { columns, data } = JSON.parse(part.querySelector("script").textContent);
    const [input, count, table, more] = ["input", "output", "table", ".more"].map((name) => part.querySelector(name));
    const head = table.createTHead().insertRow(), body = table.createTBody();
    const plain = (cell) => String(cell ?? "").toLowerCase();
    const compare = new Intl.Collator(undefined, { numeric: true }).compare;
    const PAGE = 25;

    function show(most = PAGE) {
      const typed = plain(input.value).replace(/(\w+:)\s+/g, (all, start) => columns.includes(start.slice(0, -1)) ? start : all);
      const terms = (typed.match(/(?:"[^"]*"?|\S)+/g) ?? []).map((term) => term.replaceAll('"', ""));
      const tests = terms.map((term) => {
        const column = columns.findIndex((name) => term.startsWith(name + ":"));
        if (column < 0) return (row) => row.some((cell) => plain(cell).includes(term));
        return (row) => plain(row[column]).includes(term.slice(columns[column].length + 1));
      });
      const found = data.filter((row) => tests.every((test) => test(row)));
      body.replaceChildren();
      for (const row of found.slice(0, most)) {
        const line = body.insertRow();
        for (const cell of row) {
          const className = typeof cell === "number" ? "r" : plain(cell).length > 24 ? "p" : "l";
          Object.assign(line.insertCell(), { textContent: cell ?? "", dir: "auto", className });
        }
      }
      count.value = `${found.length.toLocaleString("en")} of ${data.length.toLocaleString("en")} rows`;
      more.hidden = found.length <= most;
    }

    columns.forEach((name, column) => {
      const heading = head.appendChild(document.createElement("th"));
      const button = heading.appendChild(document.createElement("button"));
      button.textContent = name;
      button.onclick = () => {
        const sign = heading.ariaSort === "ascending" ? -1 : 1;
        for (const other of head.cells) other.ariaSort = null;
        heading.ariaSort = sign > 0 ? "ascending" : "descending";
        data.sort(({ [column]: one }, { [column]: other }) =>
          (one === null) - (other === null) || sign * (typeof one === "number" ? one - other : compare(one, other)));
        show();
      };
    });
    input.oninput = () => show();
    more.onclick = () => show(body.rows.length + 4 * PAGE);
    show();
  }, { once: true });
}

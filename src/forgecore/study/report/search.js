const search = document.getElementById("search");
const matches = document.getElementById("matches");
const rows = [...document.querySelectorAll("#gene-table tbody tr")];

function filterGenes() {
  // Several names may be pasted at once.
  const words = search.value.toLowerCase().split(/[\s,;]+/).filter(Boolean);
  for (const row of rows) {
    const name = row.cells[1].textContent.toLowerCase();
    row.hidden = words.length > 0 && !words.some((word) => name.includes(word));
  }
  const count = rows.filter((row) => !row.hidden).length;
  matches.textContent = words.length ? `${count} of the ${rows.length} listed` : "";
}

search.addEventListener("input", filterGenes);

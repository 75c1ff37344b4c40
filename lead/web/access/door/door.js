// Leads a browser that is signed in from the dashboard's bare address to its pages.
// Only this origin, and so no other port, can read where they lie.

const home = localStorage.getItem("home");
const link = document.querySelector("a");
if (home && link && location.pathname === "/" && (await fetch(`${home}/static/icon.svg`)).ok) {
	// A spent link may have been another person's, so its visitor is not moved on unasked.
	if (location.search) Object.assign(link, { href: `${home}/`, hidden: false });
	else location.replace(`${home}/`);
}

export {};

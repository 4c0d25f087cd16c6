// The token comes in the link's fragment or is typed, and this browser keeps it. It leaves only in a header.

// Several pipelines may be behind one proxy, each under its own path.
const key = "binlane token " + location.pathname;

// A browser may forbid storage. The token then lasts until the page is left.
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

let given = null;

const token = () => stored((storage) => storage.getItem(key)) ?? given;

export const hasToken = () => Boolean(token());

export function keepToken(text) {
  given = text.replace(/[^!-~]/g, ""); // no token has other characters, and a header cannot
  stored((storage) => storage.setItem(key, given));
}

// takeToken also clears the address bar, so that an address which is copied from there gives nothing away.
export function takeToken() {
  const found = new URLSearchParams(location.hash.slice(1)).get("token");
  if (found == null) return;
  keepToken(found);
  history.replaceState(null, "", location.pathname + location.search);
}

// Without a token, Authorization is left to the browser, since a proxy may ask for a password of its own.
export const headers = () => ({ "X-Requested-With": "binlane", ...(hasToken() && { Authorization: "Bearer " + token() }) });

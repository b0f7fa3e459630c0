// The page's state, which is all in its address: `#sql/3/17?theme=dark` is a view, places in it, and options.

export function address() {
  const [path, query] = location.hash.slice(1).split("?");
  const [view, ...places] = path.split("/");
  return { view, places, options: new URLSearchParams(query) };
}

/** @type {(path: string, options: URLSearchParams) => string} */
const hashOf = (path, options) => `#${path}${options.size ? `?${options}` : ""}`;

/**
 * A step that Back undoes. The options go along.
 * @param {string} path
 */
export const go = (path) => location.assign(hashOf(path, address().options));

/**
 * Notes what the page already shows, without a step for Back.
 * @param {string[]} path
 */
export const rememberPath = (...path) => history.replaceState(null, "", hashOf(path.join("/"), address().options));

/**
 * @param {string} name
 * @param {string} value empty for the default
 */
export function rememberOption(name, value) {
  const { view, places, options } = address();
  if (value) options.set(name, value);
  else options.delete(name);
  history.replaceState(null, "", hashOf([view, ...places].join("/"), options));
}

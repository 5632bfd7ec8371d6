// The few globals of the App that the panel's modules read as they load. Import this before any of them.

globalThis.window = {
  React: {
    createContext: () => ({}),
    createElement: (type, props, ...children) => ({ type, props, children }),
  },
  __mui__: {},
  __fos__: {},
};

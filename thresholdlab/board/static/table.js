// Looks up what Python computed. The format is described in board/content.py.
export function unpack(base64, Type) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = letters.charCodeAt(index);
  return new Type(bytes.buffer);
}

export class Table {
  constructor({ length, columns }, steps) {
    this.length = length;
    this.steps = steps;
    this.columns = {};
    for (const [name, column] of Object.entries(columns)) {
      this.columns[name] = {
        ...column,
        codes: column.codes && unpack(column.codes, Uint16Array),
        values: column.values && unpack(column.values, Float32Array),
      };
    }
  }

  code(name, index) {
    const { codes, by } = this.columns[name];
    return codes ? codes[(by ? this.steps[by] * this.length : 0) + index] : index;
  }

  value(name, index) {
    return this.columns[name].values[this.code(name, index)];
  }

  row(index) {
    return {
      value: (name) => this.value(name, index),
      text: (name) => this.columns[name].texts[this.code(name, index)],
    };
  }

  series(name) {
    return Float32Array.from({ length: this.length }, (_, index) => this.value(name, index));
  }

  // The last stop whose scores all lie on the flagged side of a position.
  indexAt(position, side) {
    let [low, high] = [0, this.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (side * (this.value("reach", middle) - position) >= 0) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}

/** A set of whole numbers from 0, with a bit for each number up to the highest. */
export class NumberSet {
  bits: Uint8Array;

  /** It has room up to `highest`, and grows beyond that. */
  constructor(highest = 8191) {
    this.bits = new Uint8Array(Math.floor(highest / 8) + 1);
  }

  has(number: number): boolean {
    return (((this.bits[Math.floor(number / 8)] ?? 0) >> (number % 8)) & 1) === 1;
  }

  set(number: number, isIn: boolean): void {
    const index = Math.floor(number / 8);
    if (index >= this.bits.length) {
      const larger = new Uint8Array(2 * index);
      larger.set(this.bits);
      this.bits = larger;
    }
    const [byte, bit] = [this.bits[index] as number, 1 << (number % 8)];
    this.bits[index] = isIn ? byte | bit : byte & ~bit;
  }
}

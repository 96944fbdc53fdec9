/** A failure, in words for the user. */
export class Problem extends Error {
  /** `field` names the control at fault. `status` is that of the service's answer, where one came. */
  constructor(message, { field, status } = {}) {
    super(message);
    this.field = field;
    this.status = status;
  }
}

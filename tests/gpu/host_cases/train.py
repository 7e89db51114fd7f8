"""A training loop with three causes outside its kernels. Usage: train.py FORM...

FORM is `cause`, `remedy`, or the rule whose cause alone is remedied. Each prints the time of its steps.
"""

import sys
import time

import torch

RULES = {"pageable-copy", "tiny-launches", "sync-in-loop"}
FORMS = {"cause": set(), "remedy": RULES, **{rule: {rule} for rule in RULES}}
STEPS, BATCH, STRIDE, FEATURES, HIDDEN = 40, 8192, 64, 2048, 1536
DECAY, DECAYS = 0.9999, 300


def prepare_next_batch():
    """Stands for a loader's work, which needs nothing from the GPU."""
    end = time.perf_counter() + 0.004
    while time.perf_counter() < end:
        pass


def upload(rows, remedied):
    if "pageable-copy" in remedied:
        return rows.to("cuda", non_blocking=True)
    return rows.to("cuda")  # planted: pageable-copy


def anneal(gain, remedied):
    if "tiny-launches" in remedied:
        return gain * DECAY**DECAYS + (1 - DECAY**DECAYS)
    for _ in range(DECAYS):
        gain = gain * DECAY + (1 - DECAY)  # planted: tiny-launches
    return gain


def learn(model, batch):
    loss = torch.nn.functional.mse_loss(model(batch), batch)
    loss.backward()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.sub_(parameter.grad, alpha=0.1)
            parameter.grad = None
    return loss.detach()


def train(data, remedied):
    torch.manual_seed(1)
    model = torch.nn.Sequential(torch.nn.Linear(FEATURES, HIDDEN), torch.nn.ReLU(), torch.nn.Linear(HIDDEN, FEATURES))
    model.cuda()
    data = data.pin_memory() if "pageable-copy" in remedied else data
    gain, total = torch.full((FEATURES,), 0.5, device="cuda"), 0.0
    for step in range(STEPS + 1):
        if step == 1:  # the first loads the kernels
            torch.cuda.synchronize()
            start = time.perf_counter()
        batch = upload(data[step * STRIDE :][:BATCH], remedied)
        gain = anneal(gain, remedied)
        loss = learn(model, batch * gain)
        if "sync-in-loop" in remedied:
            total += loss
        else:
            total += loss.item()  # planted: sync-in-loop
        prepare_next_batch()
    total = float(total)
    torch.cuda.synchronize()
    print(f"time_us={(time.perf_counter() - start) * 1e6:.1f} check={total:.6g}")


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[1:]) <= FORMS.keys():
        sys.exit(__doc__)
    rows = torch.rand(BATCH + STEPS * STRIDE, FEATURES, generator=torch.Generator().manual_seed(0))
    for form in sys.argv[1:]:
        train(rows, FORMS[form])

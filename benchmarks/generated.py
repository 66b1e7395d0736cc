"""A seeded model of any number of bins, with a template-statistics parameter in each."""

import numpy as np

SAMPLES, RATES, TEMPLATES = 10, 270, 30


def document(bins: int, seed: int = 1) -> dict:
    """Each systematic acts on two samples. One seed gives the same shapes and effects for any `bins`."""
    random = np.random.default_rng(seed)
    x = (np.arange(bins) + 0.5) / bins
    shapes = [0.1 + 5 * np.exp(-0.5 * ((x - 0.6) / 0.05) ** 2)] + [
        random.uniform(5, 30) * np.exp(-random.uniform(0, 3) * x) * (1 + 0.3 * np.sin(3 * k * x))
        for k in range(1, SAMPLES)
    ]
    modifiers = [
        [{"type": "statistics", "parameter": "stat", "errors": (0.3 * np.sqrt(shape)).tolist()}]
        for shape in shapes
    ]
    modifiers[0].append({"type": "scale", "by": "mu"})
    parameters = {"mu": {"bounds": [0, None]}}
    for kind, count in (("rate", RATES), ("template", TEMPLATES)):
        for number in range(count):
            name = f"{kind}_{number}"
            parameters[name] = {"constraint": {"type": "normal"}}
            for sample in random.choice(SAMPLES, 2, replace=False):
                nominal, effect = np.float64(1), random.uniform(0.01, 0.08)
                if kind == "template":
                    nominal = shapes[sample]
                    effect *= np.cos(random.uniform(2, 20) * x + random.uniform(0, 2 * np.pi))
                down, up = nominal * (1 - random.uniform(0.7, 1.3) * effect), nominal * (1 + effect)
                modifiers[sample].append(
                    {"type": kind, "parameter": name, "down": down.tolist(), "up": up.tolist()}
                )
    samples = [
        {"name": f"sample_{k}", "template": shapes[k].tolist(), "modifiers": modifiers[k]}
        for k in range(SAMPLES)
    ]
    channel = {"name": "spectrum", "observed": random.poisson(sum(shapes)).tolist(), "samples": samples}
    return {"likespec": "1", "poi": "mu", "parameters": parameters, "channels": [channel]}

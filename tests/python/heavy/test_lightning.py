import numpy as np
import pytest
import pytorch_lightning as lightning
import stoker
import torch

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Recorder(lightning.LightningModule):
    def __init__(self, make_loader):
        super().__init__()
        self.make_loader = make_loader
        self.weight = torch.nn.Parameter(torch.zeros(1))
        self.steps, self.validated = [], []

    def training_step(self, batch):
        self.steps.append((self.current_epoch, batch.epoch, batch["label"].tolist(), batch.indices.tolist()))
        return self.weight.sum()

    def validation_step(self, batch):
        self.validated += batch.indices.tolist()

    def train_dataloader(self):
        return self.make_loader()

    def val_dataloader(self):
        return stoker.Loader(self.make_loader().dataset.take(slice(5)), 2, framework="torch")

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def fit(make_loader, epochs, saver=None, checkpoint=None):
    model = Recorder(make_loader)
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = lightning.Trainer(
        accelerator="cpu", max_epochs=epochs, enable_checkpointing=bool(saver), callbacks=saver, **quiet
    )
    trainer.fit(model, ckpt_path=checkpoint)
    assert model.validated[-5:] == [0, 1, 2, 3, 4]
    return model.steps


@pytest.mark.parametrize(("every", "step"), [(1, 1), (1, 3), (1, 5), (1, 7), (None, 5), (None, 10)])
def test_a_resumed_fit_takes_the_steps_of_an_unbroken_one(data, tmp_path, every, step):
    def loader():
        return stoker.Loader(data.select("label"), 20, shuffle=True, framework="torch")

    saver = lightning.callbacks.ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=every, save_top_k=-1)
    unbroken = fit(loader, 4, saver)
    assert [epochs for *epochs, _, _ in unbroken] == [[step // 5] * 2 for step in range(20)]
    assert fit(loader, 4, checkpoint=tmp_path / f"step={step}.ckpt") == unbroken[step:]


def test_a_token_budget_gives_every_row_in_every_epoch(write, tmp_path):
    lengths = np.random.default_rng(0).integers(1, 200, 3000)
    data = write({"label": np.arange(3000), "tokens": [np.arange(length) for length in lengths]})

    def loader():
        return stoker.Loader(data, shuffle=True, seed=1, token_budget=("tokens", 1024), pad={"tokens": 0})

    savers = [
        lightning.callbacks.ModelCheckpoint(tmp_path, "{epoch}", save_top_k=-1),
        lightning.callbacks.ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=500, save_top_k=-1),
    ]
    steps = fit(loader, 4, savers)
    for epoch in range(4):
        assert sorted(row for at, _, rows, _ in steps if at == epoch for row in rows) == list(range(3000))
    assert fit(loader, 4, checkpoint=tmp_path / "epoch=2.ckpt") == [step for step in steps if step[0] > 2]
    assert fit(loader, 4, checkpoint=tmp_path / "step=500.ckpt") == steps[500:]

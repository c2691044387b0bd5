import pickle

import h5py
import numpy as np
import pandas as pd
import pytest

from core.errors import InputError
from core.log.load import load_log
from core.log.table import to_table

RESULTS = pd.DataFrame({0: [1.02] * 3, 4: [0.99, 0.98, 0.97]}, index=[0, 1, 3])


def write_results(folder, name, suffix):
    """As pandapower's OutputWriter does."""
    path = folder / f"{name}.{suffix}"
    path.parent.mkdir(exist_ok=True)
    if suffix == "csv":
        RESULTS.to_csv(path, sep=";")
    else:
        (RESULTS.to_json if suffix == "json" else RESULTS.to_excel)(path)
    return path


@pytest.mark.parametrize("suffix", ["csv", "json", "xlsx"])
def test_output_writer_gives_buses_and_gaps(tmp_path, suffix):
    for path in (write_results(tmp_path, "res_bus/vm_pu", suffix), tmp_path):
        voltages = load_log(path).voltages
        assert list(voltages) == ["V0", "V4"]
        np.testing.assert_array_equal(voltages["V4"], [0.99, 0.98, np.nan, 0.97])


@pytest.mark.parametrize("name", ["res_bus/p_mw", "res_gen/vm_pu", "res_line/vm_to_pu"])
def test_other_results_are_not_taken_for_bus_voltages(tmp_path, name):
    with pytest.raises(InputError, match="res_bus/vm_pu"):
        load_log(write_results(tmp_path, name, "csv"))


def write_hdf5(path, names):
    rows = np.array(
        [(0, (0.99, 1.01)), (1, (0.98, 1.02))], [("index", "i8"), ("values_block_0", "f8", 2)]
    )
    with h5py.File(path, "w") as file:
        table = file.create_dataset("Powergrid__0/table", data=rows)
        table.attrs["values_block_0_kind"] = np.bytes_(names)
    return path


def test_midas_hdf5_keeps_line_ends_apart_from_buses(tmp_path):
    names = pickle.dumps(["0__bus__4___vm_pu", "0__line__0___vm_to_pu"], 0)
    log = load_log(write_hdf5(tmp_path / "midas.hdf5", names))
    assert log.voltages.to_dict("list") == {"V4": [0.99, 0.98]}
    assert list(log.signals) == ["Powergrid-0.0-line-0.vm_to_pu"]


def test_hdf5_runs_no_pickle_and_follows_no_link(tmp_path):
    names = f"cos\nmkdir\n(V{tmp_path / 'ran'}\ntR.".encode()
    with pytest.raises(InputError):
        load_log(write_hdf5(tmp_path / "midas.hdf5", names))
    assert not (tmp_path / "ran").exists()
    with h5py.File(tmp_path / "link.hdf5", "w") as file:
        file["Powergrid__0"] = h5py.ExternalLink("midas.hdf5", "Powergrid__0")
    with pytest.raises(InputError, match="does not follow"):
        load_log(tmp_path / "link.hdf5")


def test_real_midas_files_agree_with_pandas_and_each_other(specimens):
    path = specimens / "logs/midas/line6_no_agents.csv"
    log, raw = load_log(path), pd.read_csv(path, float_precision="round_trip")
    for bus in range(6):
        assert log.voltages[f"V{bus}"].equals(raw[f"Powergrid-0.0-bus-{bus}.vm_pu"])
    assert log.steps["time"][1] == pd.Timestamp("2017-05-01 00:15")
    other = to_table(load_log(path.with_suffix(".hdf5")))
    pd.testing.assert_frame_equal(other, to_table(log), check_like=True)


@pytest.mark.parametrize("suffix", ["csv", "json", "xlsx"])
def test_real_output_writer_files_agree_with_pandas(specimens, suffix):
    path = specimens / "logs/pandapower/res_bus/vm_pu.csv"
    expected = pd.read_csv(path, sep=";", index_col=0)
    np.testing.assert_allclose(load_log(path.with_suffix(f".{suffix}")).voltages, expected, 1e-9)

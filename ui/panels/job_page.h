#pragma once

#include "device/device_id.h"
#include "device/inventory.h"
#include "ui/models/qt_text.h"
#include "ui/widgets/job_bar.h"

#include <QComboBox>

namespace kiloloop::ui {

/// A row of controls that ends in a choice of device and Run, then the results, then the job's progress.
class JobPage : public QWidget {
protected:
    void arrange(std::initializer_list<QWidget*> controls, QBoxLayout* results, const std::function<void()>& run) {
        m_device->addItems({"any free device", "cpu"});
        m_device->setToolTip("A GPU that runs a loop is used only if it is named here");
        for (const GpuInfo& gpu : gpuInventory().gpus) m_device->addItem(qt(DeviceId{gpu.index}.name()));
        QBoxLayout* header = rowOf(controls);
        header->addWidget(m_device);
        header->addWidget(makeButton("Run", "Start the job", run));
        header->addWidget(&job(), 1);
        QBoxLayout* column = columnIn(this);
        column->addLayout(header);
        column->addLayout(results, 1);
    }

    /// Empty for any.
    std::vector<DeviceId> devices() const {
        return m_device->currentIndex() == 0 ? std::vector<DeviceId>{}
                                             : parseDevices(m_device->currentText().toStdString());
    }
    JobBar& job() const { return *m_job; }

private:
    QComboBox* m_device = new QComboBox;
    std::unique_ptr<JobBar> m_job = std::make_unique<JobBar>();
};

} // namespace kiloloop::ui
